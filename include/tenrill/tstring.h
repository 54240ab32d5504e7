/* The element of a TF_STRING tensor: 24 bytes, in one of four forms. The functions are inline, as TensorFlow's are,
 * so that a program built with this header runs on either library. Little-endian machines only. */
#ifndef TENRILL_TSTRING_H
#define TENRILL_TSTRING_H

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

/* The low two bits of the first byte. Each form keeps its length in the bits above them. */
typedef enum TF_TString_Type {
  TF_TSTR_SMALL = 0,  /* The text is inside the element. */
  TF_TSTR_LARGE = 1,  /* The element owns text from malloc. */
  TF_TSTR_OFFSET = 2, /* The text is at a distance from the element. */
  TF_TSTR_VIEW = 3,   /* The text is someone else's. */
  TF_TSTR_TYPE_MASK = 3
} TF_TString_Type;

enum { TF_TString_SmallCapacity = 22 };

typedef struct TF_TString_Small {
  uint8_t size;
  char str[TF_TString_SmallCapacity + 1];
} TF_TString_Small;

typedef struct TF_TString_Large {
  size_t size;
  size_t cap;
  char *ptr;
} TF_TString_Large;

typedef struct TF_TString_Offset {
  uint32_t size;
  uint32_t offset;
  uint32_t count;
} TF_TString_Offset;

typedef struct TF_TString_View {
  size_t size;
  const char *ptr;
} TF_TString_View;

typedef struct TF_TString_Raw {
  uint8_t raw[24];
} TF_TString_Raw;

typedef struct TF_TString {
  union {
    TF_TString_Small smll;
    TF_TString_Large large;
    TF_TString_Offset offset;
    TF_TString_View view;
    TF_TString_Raw raw;
  } u;
} TF_TString;

static inline void TF_TString_Init(TF_TString *string) { memset(string, 0, sizeof *string); }

static inline TF_TString_Type TF_TString_GetType(const TF_TString *string) {
  return (TF_TString_Type)(string->u.raw.raw[0] & TF_TSTR_TYPE_MASK);
}

/* Frees the text if the string owns it, which leaves the string empty. */
static inline void TF_TString_Dealloc(TF_TString *string) {
  if (TF_TString_GetType(string) != TF_TSTR_LARGE) return;
  free(string->u.large.ptr);
  TF_TString_Init(string);
}

static inline size_t TF_TString_GetSize(const TF_TString *string) {
  TF_TString_Type type = TF_TString_GetType(string);
  if (type == TF_TSTR_SMALL) return string->u.smll.size >> 2;
  return (type == TF_TSTR_OFFSET ? string->u.offset.size : string->u.large.size) >> 2;
}

/* The longest text that fits without allocating; 0 if the text is not the string's own. */
static inline size_t TF_TString_GetCapacity(const TF_TString *string) {
  TF_TString_Type type = TF_TString_GetType(string);
  return type == TF_TSTR_LARGE ? string->u.large.cap : type == TF_TSTR_SMALL ? (size_t)TF_TString_SmallCapacity : 0;
}

static inline const char *TF_TString_GetDataPointer(const TF_TString *string) {
  TF_TString_Type type = TF_TString_GetType(string);
  if (type == TF_TSTR_OFFSET) return (const char *)string + string->u.offset.offset;
  return type == TF_TSTR_SMALL ? string->u.smll.str : type == TF_TSTR_LARGE ? string->u.large.ptr : string->u.view.ptr;
}

/* Makes the string own `size` bytes and a NUL, with room for `room`. Its old text stays as far as it fits. Returns
 * the text; or NULL, with the string unchanged, if memory runs out. */
static inline char *TNR_TString_Reshape(TF_TString *string, size_t size, size_t room) {
  TF_TString old = *string;
  const char *old_text = TF_TString_GetDataPointer(TF_TString_GetType(string) == TF_TSTR_SMALL ? &old : string);
  size_t kept = TF_TString_GetSize(&old) < size ? TF_TString_GetSize(&old) : size;
  char *text;
  if (room <= TF_TString_SmallCapacity) {
    text = string->u.smll.str;
    string->u.smll.size = (uint8_t)(size << 2);
  } else if (TF_TString_GetType(&old) == TF_TSTR_LARGE && room <= old.u.large.cap) {
    text = old.u.large.ptr;
    string->u.large.size = size << 2 | TF_TSTR_LARGE;
  } else {
    if (room > SIZE_MAX >> 2 || !(text = (char *)malloc((room | 15) + 1))) return NULL;
    string->u.large.size = size << 2 | TF_TSTR_LARGE;
    string->u.large.cap = room | 15;
    string->u.large.ptr = text;
  }
  if (text != old_text) {
    if (kept) memcpy(text, old_text, kept);
    TF_TString_Dealloc(&old);
  }
  text[size] = '\0';
  return text;
}

/* Any new bytes are the caller's to fill. */
static inline char *TF_TString_ResizeUninitialized(TF_TString *string, size_t size) {
  return TNR_TString_Reshape(string, size, size);
}

static inline char *TF_TString_Resize(TF_TString *string, size_t size, char filler) {
  size_t old_size = TF_TString_GetSize(string);
  char *text = TF_TString_ResizeUninitialized(string, size);
  if (text && size > old_size) memset(text + old_size, filler, size - old_size);
  return text;
}

/* Copies the text first if it is not the string's own. */
static inline char *TF_TString_GetMutableDataPointer(TF_TString *string) {
  size_t size = TF_TString_GetSize(string), capacity = TF_TString_GetCapacity(string);
  return TNR_TString_Reshape(string, size, capacity > size ? capacity : size);
}

static inline void TF_TString_Reserve(TF_TString *string, size_t capacity) {
  size_t size = TF_TString_GetSize(string);
  if (capacity > TF_TString_SmallCapacity) TNR_TString_Reshape(string, size, capacity > size ? capacity : size);
}

/* At least doubles the capacity when it must grow, so that appending takes linear time. */
static inline void TF_TString_ReserveAmortized(TF_TString *string, size_t capacity) {
  size_t old = TF_TString_GetCapacity(string);
  if (capacity > old) TF_TString_Reserve(string, capacity > 2 * old ? capacity : 2 * old);
}

/* `text` must not lie in the string. */
static inline void TF_TString_AppendN(TF_TString *string, const char *text, size_t size) {
  size_t start = TF_TString_GetSize(string);
  char *whole;
  if (!size) return;
  TF_TString_ReserveAmortized(string, start + size);
  if ((whole = TF_TString_ResizeUninitialized(string, start + size))) memcpy(whole + start, text, size);
}

static inline void TF_TString_Append(TF_TString *string, const TF_TString *other) {
  TF_TString_ReserveAmortized(string, TF_TString_GetSize(string) + TF_TString_GetSize(other));
  TF_TString_AppendN(string, TF_TString_GetDataPointer(other), TF_TString_GetSize(other));
}

/* Makes the string own a copy of `text`. */
static inline void TF_TString_Copy(TF_TString *string, const char *text, size_t size) {
  char *own = TF_TString_ResizeUninitialized(string, size);
  if (own && size) memmove(own, text, size);
}

/* Makes the string refer to `text`, which must outlive it. */
static inline void TF_TString_AssignView(TF_TString *string, const char *text, size_t size) {
  TF_TString_Dealloc(string);
  TF_TString_Init(string);
  string->u.view.size = size << 2 | TF_TSTR_VIEW;
  string->u.view.ptr = text;
}

/* Copies text that `other` owns, and refers to text that it does not. */
static inline void TF_TString_Assign(TF_TString *string, const TF_TString *other) {
  if (string == other) return;
  if (TF_TString_GetCapacity(other)) {
    TF_TString_Copy(string, TF_TString_GetDataPointer(other), TF_TString_GetSize(other));
  } else {
    TF_TString_AssignView(string, TF_TString_GetDataPointer(other), TF_TString_GetSize(other));
  }
}

/* As TF_TString_Assign, but takes over text from malloc, which leaves `other` empty. */
static inline void TF_TString_Move(TF_TString *string, TF_TString *other) {
  if (string != other && TF_TString_GetType(other) == TF_TSTR_LARGE) {
    TF_TString_Dealloc(string);
    *string = *other;
    TF_TString_Init(other);
  } else {
    TF_TString_Assign(string, other);
  }
}

#endif
