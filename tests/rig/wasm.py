"""MicroPython in 32 bits, where integers from 2^30 up need the heap as they do on a board."""

import json
import subprocess
import sys
from pathlib import Path

from byre.flash.bundle import sources

BUILD = Path(sys.prefix, "wasm/node_modules/@micropython/micropython-webassembly-pyscript")

# This build lacks the module, so Node.js does the cipher.
CRYPTOLIB = """
from node_aes import cbc
class aes:
    def __init__(self, key, mode, vector):
        assert mode == 2
        self.secrets = key.hex(), vector.hex()
    def encrypt(self, blocks, into):
        into[:] = bytes.fromhex(cbc(True, *self.secrets, blocks.hex()))
    def decrypt(self, blocks):
        return bytes.fromhex(cbc(False, *self.secrets, blocks.hex()))
"""

LOADER = """
import { createCipheriv, createDecipheriv } from "node:crypto";
import { readFileSync } from "node:fs";
const { build, files, script } = JSON.parse(readFileSync(0, "utf8"));
const python = await (await import(build)).loadMicroPython();
const bytes = (hex) => Buffer.from(hex, "hex");
python.registerJsModule("node_aes", {
    cbc: (encrypts, key, vector, blocks) =>
        (encrypts ? createCipheriv : createDecipheriv)("aes-128-cbc", bytes(key), bytes(vector))
            .setAutoPadding(false).update(blocks, "hex", "hex"),
});
for (const [path, text] of Object.entries(files)) {
    python.FS.mkdirTree(["/lib", ...path.split("/").slice(0, -1)].join("/"));
    python.FS.writeFile("/lib/" + path, text);
}
try {
    python.runPython(script);
} catch (error) {
    console.error(error.message);
    process.exit(1);
}
"""


def run_in_32_bits(script):
    """Run with both device packages importable, and return what was printed."""
    job = {
        "build": (BUILD / "micropython.mjs").as_uri(),
        "files": {path: source.decode() for path, source in sources().items()}
        | {"cryptolib.py": CRYPTOLIB},
        "script": script,
    }
    done = subprocess.run(
        ["node", "--input-type=module", "--eval", LOADER],
        input=json.dumps(job),
        capture_output=True,
        text=True,
        timeout=150,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout
