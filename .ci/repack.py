#!/usr/bin/env python3
"""Makes the npm package, and a plain archive for each machine, from the programs in a folder of wheels.

usage: repack.py FOLDER
"""

import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PACKAGE = ROOT / "clients/npm"
PROGRAMS = PACKAGE / "programs"
# Node's names, by the words in a wheel's platform tag.
SYSTEMS = {"linux": "linux", "macosx": "darwin", "win_": "win32"}
PROCESSORS = {"x86_64": "x64", "amd64": "x64", "aarch64": "arm64", "arm64": "arm64"}


def machine_of(wheel: Path) -> str:
    tag = wheel.stem.rsplit("-", 1)[1]
    names = [next((name for word, name in table.items() if word in tag), "") for table in (SYSTEMS, PROCESSORS)]
    return "-".join(names) if all(names) else sys.exit(f"{wheel.name} is for an unknown machine")


def unpack(wheel: Path, folder: Path) -> None:
    folder.mkdir(parents=True)
    with zipfile.ZipFile(wheel) as archive:
        [name] = (name for name in archive.namelist() if ".data/scripts/" in name)
        program = folder / Path(name).name
        program.write_bytes(archive.read(name))
    program.chmod(0o755)
    shutil.copy(ROOT / "LICENSE", folder)


def main(out: Path) -> None:
    wheels = sorted(out.glob("*.whl")) or sys.exit(f"{out} has no wheel")
    try:
        for wheel in wheels:
            machine, version = machine_of(wheel), wheel.name.split("-")[1]
            unpack(wheel, PROGRAMS / machine)
            kind = "zip" if machine.startswith("win32") else "gztar"
            shutil.make_archive(str(out / f"de-monitor-{version}-{machine}"), kind, PROGRAMS / machine)
        subprocess.run(["npm", "pack", "--loglevel=error", "--pack-destination", out], cwd=PACKAGE, check=True)
    finally:
        shutil.rmtree(PROGRAMS, ignore_errors=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve() if len(sys.argv) == 2 else sys.exit(__doc__))
