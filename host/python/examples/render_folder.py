"""Renders a folder on a Dask cluster: `python render_folder.py RACK IN OUT [SCHEDULER]`.

With no scheduler's address it uses this machine's cores. Every worker needs baton-audio, and must
see both folders and any file that the rack names at the same paths.
"""

import sys
from pathlib import Path

from distributed import Client, as_completed

import baton_audio as baton

SUFFIXES = {".wav", ".flac", ".aiff", ".mp3", ".m4a", ".ogg", ".opus"}


def render(source: Path, rack: baton.Rack, folders: tuple[Path, Path]) -> None:
    """Write `talk/a.mp3` as `talk/a.mp3.flac`, so that no two inputs share an output."""
    target = folders[1] / f"{source.relative_to(folders[0])}.flac"
    target.parent.mkdir(parents=True, exist_ok=True)
    # A file appears only when it is complete, so a second run does only what the first left.
    if not target.exists():
        rack.render(source, target)


def main(rack_file: str, source: str, target: str, scheduler: str | None = None) -> int:
    """Render every file that can be, and name the others."""
    rack = baton.Rack.open(Path(rack_file).absolute())
    folders = Path(source).resolve(strict=True), Path(target).resolve()
    files = sorted(
        path
        for path in folders[0].rglob("*")
        if path.suffix.lower() in SUFFIXES and folders[1] not in path.parents
    )
    failed = 0
    with Client(scheduler) if scheduler else Client(dashboard_address=None) as client:
        for job in as_completed(client.map(render, files, rack=rack, folders=folders)):
            if error := job.exception():
                print(error, file=sys.stderr)
                failed += 1
    print(f"{len(files) - failed} of {len(files)} files are rendered")
    return int(failed > 0 or not files)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
