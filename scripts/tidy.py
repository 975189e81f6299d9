"""tidy.py BUILD [FILE...]: run clang-tidy once on each source file that BUILD compiles."""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path


def main() -> int:
    build = Path(sys.argv[1])
    chosen = {Path(name).resolve() for name in sys.argv[2:]}

    # A *.isa.c file has a command for each instruction set; the last one stands for all.
    commands = json.loads((build / "compile_commands.json").read_text())
    by_file = {Path(command["file"]).resolve(): command for command in commands}
    database = build / "tidy"
    database.mkdir(exist_ok=True)
    (database / "compile_commands.json").write_text(json.dumps(list(by_file.values())))

    # gcc finds these headers by itself, so the commands do not name them.
    environment = Path(".env/build").resolve()
    sysroot = subprocess.check_output([environment / "bin/gcc", "-print-sysroot"], text=True)
    command = [".env/test/bin/clang-tidy", "--quiet", f"-p={database}"]
    command += [f"--extra-arg=--sysroot={sysroot.strip()}"]
    command += [f"--extra-arg=-isystem{environment}/include"]

    def is_clean(file: Path) -> bool:
        done = subprocess.run([*command, file], capture_output=True, text=True, check=False)
        if done.returncode:
            print(done.stdout or done.stderr, end="", flush=True)
        return done.returncode == 0

    with ThreadPoolExecutor(os.process_cpu_count()) as pool:
        results = list(pool.map(is_clean, sorted(chosen or by_file)))
    print(f"clang-tidy: {sum(results)} of {len(results)} files are clean")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
