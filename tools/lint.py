"""Formats or lints the sources. Run it as `./run format` or `./run lint [FILE...]`."""

import hashlib
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("TARN_BUILD", ROOT / "build/release"))
# Lowest first. A layer may include only itself and those before it.
LAYERS = "base values formats storage catalog sql plan engine jobs services api cli".split()  # noqa: SIM905
# Libraries whose headers stay inside one folder.
FENCES = {"duckdb": "src/engine/duckdb/", "arrow/": "/module/", "grpcpp/": "/module/"}


def sources(*suffixes: str) -> list[str]:
    """The files named on the command line, or else all that git knows, with these suffixes."""
    listing = ["git", "ls-files", "--cached", "--others", "--exclude-standard"]
    names = sys.argv[2:] or subprocess.check_output(listing, text=True).splitlines()
    return [name for name in names if name.endswith(suffixes) and Path(name).exists()]


def run(command: list[str], files: list[str]) -> bool:
    return not files or subprocess.run(command + files, check=False).returncode == 0


def console(script: str) -> bool:
    """Runs one of the console's npm scripts, which cover all its files."""
    if not sources(".ts", ".tsx", ".css"):
        return True
    installed = Path("console/node_modules").exists() or run(["npm", "ci"], ["--prefix=console"])
    return installed and run(["npm", "--prefix=console", "run", "--silent"], [script])


def includes_point_down() -> bool:
    faults = []
    for name in sources(".cc", ".h"):
        if not name.startswith("src/"):
            continue
        above = LAYERS[LAYERS.index(name.split("/")[1]) + 1 :]
        for line in Path(name).read_text().splitlines():
            upward = any(line.startswith(f'#include "{layer}/') for layer in above)
            unfenced = any(
                line.startswith(f"#include <{library}") and folder not in name
                for library, folder in FENCES.items()
            )
            if upward or unfenced:
                faults.append(f"{name}: may not {line}")
    print("\n".join(faults), end="\n" * bool(faults))
    return not faults


def tidy(name: str) -> bool:
    """Runs clang-tidy, unless this file and its header have passed as they are."""
    parts = [Path(".clang-tidy"), Path(name), Path(name).with_suffix(".h")]
    digest = hashlib.sha256(b"".join(part.read_bytes() for part in parts if part.exists()))
    stamp = Path(os.environ["TARN_CACHE"], "tidy-passed", digest.hexdigest())
    if stamp.exists():
        return True
    command = ["clang-tidy", "--quiet", "-p", str(BUILD), "--extra-arg=-w", name]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        print(result.stdout or result.stderr, flush=True)
        return False
    stamp.parent.mkdir(exist_ok=True)
    stamp.touch()
    return True


def lint() -> bool:
    cpp, python = sources(".cc", ".h"), sources(".py")
    typed = [name for name in python if not name.startswith("tests/")]
    outcomes = [
        run(["clang-format", "--dry-run", "--Werror"], cpp),
        includes_point_down(),
        run(["ruff", "format", "--check", "--quiet"], python),
        run(["ruff", "check", "--quiet"], python),
        run(["mypy", "--no-error-summary"], typed),
        console("check"),
    ]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        outcomes += pool.map(tidy, sources(".cc"))
    return all(outcomes)


def reformat() -> bool:
    python = sources(".py")
    outcomes = [
        run(["clang-format", "-i"], sources(".cc", ".h")),
        run(["ruff", "check", "--quiet", "--fix"], python),
        run(["ruff", "format", "--quiet"], python),
        console("format"),
    ]
    return all(outcomes)


if __name__ == "__main__":
    os.chdir(ROOT)
    sys.exit(0 if {"lint": lint, "format": reformat}[sys.argv[1]]() else 1)
