"""MicroPython in 32 bits, where integers from 2^30 up need the heap as they do on a board."""

import json
import subprocess
import sys
from pathlib import Path

from byre.flash.bundle import sources

BUILD = Path(sys.prefix, "wasm/node_modules/@micropython/micropython-webassembly-pyscript")

# This build lacks the module, so Node.js does the cipher.
CRYPTOLIB = b"""
from node_aes import cbc
class aes:
    def __init__(self, key, mode, vector):
        assert mode == 2
        self.key, self.last = key.hex(), vector.hex()
    def encrypt(self, blocks):
        sealed = cbc(True, self.key, self.last, blocks.hex())
        self.last = sealed[-32:]
        return bytes.fromhex(sealed)
    def decrypt(self, blocks):
        return bytes.fromhex(cbc(False, self.key, self.last, blocks.hex()))
"""

DRIVER = """
import { createCipheriv, createDecipheriv } from "node:crypto";
import { createInterface } from "node:readline";
let printed = "";
const stdout = (line) => (printed += line + "\\n");
const python = await (await import(process.argv[1])).loadMicroPython({ stdout });
const bytes = (hex) => Buffer.from(hex, "hex");
python.registerJsModule("node_aes", {
    cbc: (encrypts, key, vector, blocks) =>
        (encrypts ? createCipheriv : createDecipheriv)("aes-128-cbc", bytes(key), bytes(vector))
            .setAutoPadding(false).update(blocks, "hex", "hex"),
});
for await (const line of createInterface({ input: process.stdin })) {
    const [script, files] = JSON.parse(line);
    for (const [path, hex] of Object.entries(files)) {
        python.FS.mkdirTree(path.slice(0, path.lastIndexOf("/")));
        python.FS.writeFile(path, bytes(hex));
    }
    let error = null;
    try {
        python.runPython(script);
    } catch (thrown) {
        error = thrown.message;
    }
    console.log(JSON.stringify([printed, error]));
    printed = "";
}
"""


class Python32:
    """It has no machine code, and carries out a `gc.collect()` only when that `run` ends."""

    def __enter__(self):
        build = (BUILD / "micropython.mjs").as_uri()
        command = ["node", "--input-type=module", "--eval", DRIVER, build]
        self._node = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.run("", {"/lib/cryptolib.py": CRYPTOLIB})
        return self

    def __exit__(self, *exception):
        self._node.kill()
        self._node.communicate()

    def run(self, script, files=None):
        """Write the files, run the script, and return what it printed."""
        job = [script, {path: content.hex() for path, content in (files or {}).items()}]
        self._node.stdin.write(json.dumps(job).encode() + b"\n")
        self._node.stdin.flush()
        printed, error = json.loads(self._node.stdout.readline())
        assert error is None, printed + error
        return printed


def run_in_32_bits(script, files=None):
    """Run with both device packages importable, and return what was printed."""
    with Python32() as python:
        packages = {f"/lib/{path}": source for path, source in sources().items()}
        return python.run(script, packages | (files or {}))
