"""MicroPython in 32 bits, where integers from 2^30 up need the heap as they do on a board."""

import json
import subprocess
import sys
from pathlib import Path

from byre.flash.bundle import sources

BUILD = Path(sys.prefix, "wasm/node_modules/@micropython/micropython-webassembly-pyscript")

LOADER = """
import { readFileSync } from "node:fs";
const { build, files, script } = JSON.parse(readFileSync(0, "utf8"));
const python = await (await import(build)).loadMicroPython();
for (const [path, text] of Object.entries(files)) {
    python.FS.mkdirTree("/lib/" + path.split("/")[0]);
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
        "files": {path: source.decode() for path, source in sources().items()},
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
