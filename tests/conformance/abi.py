"""Our prototypes, enum values and struct layouts are those of TensorFlow's headers: abi.py OUR_PREFIX THEIR_PREFIX."""

import re
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

THEIRS, OURS = Path(sys.argv.pop()) / "include", Path(sys.argv.pop()) / "include"
HEADERS = "c_api c_api_experimental ops kernels tf_tstring eager/c_api eager/c_api_experimental eager/dlpack"
TEXT = re.sub(r"/\*.*?\*/", "", (OURS / "tenrill.h").read_text() + (OURS / "tenrill/types.h").read_text(), flags=re.S)
# TensorFlow's header gives C++ a second function of this name. The cast compiles only if one has this prototype.
OVERLOADED = {
    "TFE_NewTensorHandle": "*static_cast<TFE_TensorHandle *(*)(const TF_Tensor *, TF_Status *)>(TFE_NewTensorHandle)"
}


def describe(include, statements):
    """What a C++ program that has the headers prints."""
    includes = "".join(f'#include "tensorflow/c/{name}.h"\n' for name in HEADERS.split())
    preamble = "#include <cstddef>\n#include <cstdio>\n#include <typeinfo>\n"
    with tempfile.TemporaryDirectory() as folder:
        source = f"{preamble}{includes}using namespace tensorflow;\nint main() {{\n{';'.join(statements)};\n}}"
        command = ["c++", "-std=c++17", "-w", "-xc++", "-", f"-I{include}", "-o", f"{folder}/describe"]
        subprocess.run(command, input=source, text=True, check=True)
        printed = subprocess.check_output(f"{folder}/describe")
    return subprocess.check_output(["c++filt", "-t"], input=printed).decode().replace("TSL_", "TF_").splitlines()


def may_stand_for(ours, theirs):
    """Ours may also take a pointer to const, as that accepts every call that TensorFlow's does."""
    result, _, parameters = theirs.partition("(")
    return re.fullmatch(re.escape(result + "(") + re.escape(parameters).replace(r"\*", r"( const)?\*"), ours)


class Interface(unittest.TestCase):
    def test_prototypes(self):
        names = sorted(set(re.findall(r"[ *](TFE?_\w+)\(", TEXT)))
        self.assertGreater(len(names), 299)
        sides = [
            describe(side, [f"puts(typeid({OVERLOADED.get(name, name)}).name())" for name in names])
            for side in (OURS, THEIRS)
        ]
        self.maxDiff = None
        self.assertEqual([row for row in zip(names, *sides, strict=True) if not may_stand_for(*row[1:])], [])

    def test_enum_values_and_struct_layouts(self):
        numbers = [
            name for body in re.findall(r"enum \w+ \{(.*?)\}", TEXT, re.S) for name in re.findall(r"TFE?_\w+", body)
        ]
        for name, body in re.findall(r"typedef struct (TFE?_\w+) \{(.*?)\} \1;", TEXT, re.S):
            fields = re.findall(r"(\w+)(?:\)\(.*\))?;", body)
            numbers += [f"sizeof({name})", *(f"offsetof({name}, {field})" for field in fields)]
        numbers += ["sizeof(TF_TString)", "alignof(TF_TString)"]
        self.assertGreater(len(numbers), 90)
        statements = [f'printf("{number} = %ld\\n", (long){number})' for number in numbers]
        self.assertEqual(describe(OURS, statements), describe(THEIRS, statements))


if __name__ == "__main__":
    unittest.main()
