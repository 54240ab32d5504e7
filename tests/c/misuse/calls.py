"""calls.py HEADER OUTPUT: writes a call of each function in the header for each way to get one argument wrong.

The other arguments are right, so that the call gets as far as the wrong one. misuse.c defines them.
"""

import re
import sys
from pathlib import Path

# These come only from callbacks, in which their calls must be made.
CALLBACKS = {
    "TF_ShapeInferenceContext": "INFERRING",
    "TF_OpKernelConstruction": "CREATING",
    "TF_OpKernelContext": "COMPUTING",
}
# Nothing can make these, or only a kernel that is asynchronous.
UNAVAILABLE = {"TF_Server", "TF_DeprecatedSession", "TF_AsyncOpKernelDoneCallback"}
# Structs for which zeros will do.
PLAIN = {
    "TF_TString",
    "TF_AllocatorAttributes",
    "TF_InputRange_Args",
    "TNR_SaveOptions",
    "TNR_SignatureTensor",
    "TF_DataType",
}
ENUMS = {"TF_DataType", "TF_Code", "TFE_ContextDevicePlacementPolicy"}
INDEX = re.compile(r"index|idx|^i$|^start$|^end$|^rank$|^line$|^value$|code|depth|priority")


def ports(kind):
    return [f"({kind}){{{fields}}}" for fields in ("NULL, 0", "the_TF_Operation, -2", "the_TF_Operation, INT_MAX")]


def choices(declaration):
    """A right argument for a parameter, and the wrong ones."""
    if "(*" in declaration:
        return "NULL", []
    *words, name = re.sub(r"\b(const|struct|unsigned)\b|\*", " ", declaration).split()
    kind, stars = words[0], declaration.count("*")
    is_handle = kind.startswith(("TF_", "TFE_", "TNR_")) and kind not in PLAIN
    if stars == 0:
        if kind in ("TF_Output", "TF_Input"):
            return f"({kind}){{the_TF_Operation, 0}}", ports(kind)
        if kind in ENUMS:
            return "1", [f"({kind}){number}" for number in (-1, 0, 77, 101)]
        if is_handle:
            return "NULL", []
        if kind == "size_t":
            return "1", ["SIZE_MAX"]
        if kind in ("int", "int32_t", "int64_t"):
            limit = "INT64" if kind == "int64_t" else "INT"
            # A count that is larger than its array is a lie that no library can detect.
            return (
                ("0", ["-1", f"{limit}_MIN", "1000", f"{limit}_MAX"])
                if INDEX.search(name)
                else ("1", ["-1", "-2", f"{limit}_MIN"])
            )
        return "1", []
    if kind in UNAVAILABLE:
        return "NULL", []
    if kind in ("TF_Output", "TF_Input") and stars == 1:
        return f"REPEATED({kind}, ({kind}){{the_TF_Operation, 0}})", [
            "NULL",
            *(f"REPEATED({kind}, {port})" for port in ports(kind)),
        ]
    if kind == "char" and stars == 1 and "const" in declaration and "unsigned" not in declaration:
        return '"x"', ["NULL", '""', '"\\xff"']
    if stars == 1:
        negative = (
            ["REPEATED(int64_t, -2)", "REPEATED(int64_t, INT64_MAX)"] if declaration.startswith("const int64_t") else []
        )
        return f"the_{kind}" if is_handle else "zeros()", ["NULL", *negative]
    item = f"the_{kind}" if is_handle and stars == 2 and kind != "TF_Output" else "zeros()"
    return f"(void *)REPEATED(const void *, {item})", ["NULL", "zeros()"]


def calls(header):
    text = re.sub(r"/\*.*?\*/|//.*?$|^typedef[^{]*?;", "", header, flags=re.S | re.M)
    for function, parameters in re.findall(r"\b((?:TF|TFE|TNR)_\w+)\(((?:[^()]|\([^()]*\))*)\);", text):
        declarations = [" ".join(p.split()) for p in re.split(r",(?![^(]*\))", parameters) if p != "void"]
        stage = next(
            (
                stage
                for kind, stage in CALLBACKS.items()
                if re.search(rf"(^|,)\s*struct {kind} \*", re.sub(r"\(.*\)", "", parameters, flags=re.S))
            ),
            "OUTSIDE",
        )
        # This handle has the type of a text, but no text can stand for it.
        options = [("NULL", [])] if function == "TF_DeletePRunHandle" else list(map(choices, declarations))
        right = [option[0] for option in options]
        yield stage, function, right
        for place, (_, wrong) in enumerate(options):
            for argument in wrong:
                yield stage, function, [*right[:place], argument, *right[place + 1 :]]
        yield stage, function, [wrong[0] if wrong else right for right, wrong in options]


lines = (
    f"CALL({stage}, {name}({', '.join(arguments)}))\n"
    for stage, name, arguments in calls(Path(sys.argv[1]).read_text())
)
Path(sys.argv[2]).write_text("".join(dict.fromkeys(lines)))
