//! Tensors as nested JSON arrays. Bytes that are not text are `{"b64": "..."}`, as in TensorFlow Serving, and floats
//! that JSON lacks are `"NaN"`, `"Infinity"` and `"-Infinity"`.

use std::io::{self, Write};

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use serde_json::{Map, Value};
use tenrill::error::Result;
use tenrill::tensor::{DType, TString, Tensor};

use super::choose;
use super::text::set_element;
use crate::terminal::is_unprintable;

/// Several values in a row, as in JSON Lines, are an array.
pub fn parse(text: &str) -> Result<Value> {
    let values = serde_json::Deserializer::from_str(text).into_iter().collect::<Result<Vec<Value>, _>>();
    let mut values = values.map_err(|error| {
        let has_bare_floats = text.contains("NaN") || text.contains("Infinity");
        invalid!("not valid JSON: {error}{}", if has_bare_floats { " (NaN and Infinity go in quotes)" } else { "" })
    })?;
    require!(!values.is_empty(), "empty")?;
    Ok(if values.len() == 1 { values.remove(0) } else { values.into() })
}

/// An object that holds values by name, and is not one value's bytes.
fn as_record(value: &Value) -> Option<&Map<String, Value>> {
    value.as_object().filter(|object| !object.contains_key("b64"))
}

/// What a request to TensorFlow Serving holds.
fn unwrapped(value: &Value) -> &Value {
    let is_wrapped = |inner: &&Value| as_record(inner).is_some();
    value.get("instances").or(value.get("inputs").filter(is_wrapped)).unwrap_or(value)
}

/// The keys of an object, or of the first of an array of them.
pub fn names(value: &Value) -> Vec<String> {
    let value = unwrapped(value);
    as_record(value.get(0).unwrap_or(value)).into_iter().flat_map(Map::keys).cloned().collect()
}

pub fn tensor(value: &Value, name: &str, dtype: DType) -> Result<Tensor> {
    let (value, names) = (unwrapped(value), Vec::from_iter(names(value).into_iter().map(|name| (name.clone(), name))));
    let key = (!names.is_empty()).then(|| choose(&names, name)).transpose()?.map(String::as_str);
    let (mut shape, mut first) = (Vec::new(), field(value, key));
    while let Some(items) = first.as_array() {
        shape.push(items.len());
        first = items.first().map_or(&Value::Null, |item| field(item, key));
    }
    let mut leaves = Vec::new();
    flatten(value, key, &shape, &mut Vec::new(), &mut leaves)?;
    let mut tensor = Tensor::blank(dtype, &shape)?;
    for (index, leaf) in leaves.into_iter().enumerate() {
        set(&mut tensor, index, leaf).map_err(|error| error.within(format_args!("element {index}")))?;
    }
    Ok(tensor)
}

fn field<'a>(value: &'a Value, key: Option<&str>) -> &'a Value {
    as_record(value).zip(key).map_or(value, |(record, key)| record.get(key).unwrap_or(&Value::Null))
}

/// `place` is the indices that lead to `value`.
fn flatten<'a>(
    value: &'a Value,
    key: Option<&str>,
    shape: &[usize],
    place: &mut Vec<usize>,
    leaves: &mut Vec<&'a Value>,
) -> Result<()> {
    let value = field(value, key);
    match (value.as_array(), shape.get(place.len())) {
        (None, None) => leaves.push(value),
        (Some(items), Some(&size)) if items.len() == size => {
            for (index, item) in items.iter().enumerate() {
                place.push(index);
                flatten(item, key, shape, place, leaves)?;
                place.pop();
            }
        }
        _ => return Err(invalid!("the array is ragged: the item at {place:?} does not fit shape {shape:?}")),
    }
    Ok(())
}

fn set(tensor: &mut Tensor, index: usize, leaf: &Value) -> Result<()> {
    match (leaf, tensor.dtype() == DType::STRING) {
        (Value::String(text), _) => set_element(tensor, index, text),
        (Value::Number(_) | Value::Bool(_), false) => set_element(tensor, index, &leaf.to_string()),
        (Value::Object(object), true) => {
            let bytes = object.get("b64").and_then(Value::as_str).and_then(|text| BASE64.decode(text).ok());
            tensor.values_mut()[index] = TString::new(bytes.ok_or_else(|| invalid!("it is not valid base64"))?);
            Ok(())
        }
        (Value::Null, _) => Err(invalid!("it is null or missing")),
        _ => Err(invalid!("{:.40} is not a {}", leaf.to_string(), tensor.dtype())),
    }
}

/// One object, on one line.
pub fn write(out: &mut dyn Write, named: &[(&str, &Tensor)]) -> io::Result<()> {
    write!(out, "{{")?;
    for (place, (name, value)) in named.iter().enumerate() {
        write!(out, "{}{}: ", if place == 0 { "" } else { ", " }, string(name))?;
        write!(out, "{}", value.nested(&|index, out| out.write_str(&element(value, index))))?;
    }
    writeln!(out, "}}")
}

/// It is safe on a terminal too.
fn string(text: &str) -> String {
    let escape =
        |letter: char| if is_unprintable(letter) { format!("\\u{:04x}", letter as u32) } else { letter.into() };
    Value::from(text).to_string().chars().map(escape).collect()
}

fn element(value: &Tensor, index: usize) -> String {
    if value.dtype() == DType::STRING {
        let bytes = &value.values::<TString>()[index];
        return str::from_utf8(bytes).map_or_else(|_| format!("{{\"b64\": \"{}\"}}", BASE64.encode(&**bytes)), string);
    }
    match value.element(index).to_string() {
        text if text.ends_with("inf") && !value.dtype().is_complex() => string(&text.replace("inf", "Infinity")),
        text if text == "NaN" || text.starts_with('<') || value.dtype().is_complex() => string(&text),
        text => text,
    }
}
