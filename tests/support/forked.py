"""Runs the `jurat` command in a fork of a process that has loaded it, which saves each call most of a second."""

import atexit
import multiprocessing
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(["tests.support.preloaded"])


def run_forked(arguments, folder, env, timeout):
    with TemporaryDirectory() as output:
        paths = [Path(output, "stdout"), Path(output, "stderr")]
        process = _FORKS.Process(target=_main, args=[[*map(str, arguments)], folder, env, paths])
        process.start()
        process.join(timeout)
        if process.exitcode is None:
            process.kill()
            raise subprocess.TimeoutExpired(arguments, timeout)
        return subprocess.CompletedProcess(arguments, process.exitcode, *(path.read_text() for path in paths))


def _main(arguments, folder, env, paths):
    from jurat_cli.main import main

    os.chdir(folder)
    os.environ.clear()
    os.environ.update(env)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    for descriptor, path in enumerate(paths, 1):
        os.dup2(os.open(path, os.O_WRONLY | os.O_CREAT), descriptor)
    sys.argv = ["jurat", *arguments]
    try:
        main()
    finally:
        atexit._run_exitfuncs()  # A process of `multiprocessing` skips them.
