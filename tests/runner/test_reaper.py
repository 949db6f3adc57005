import shutil
from contextlib import closing
from pathlib import Path

from jurat_runner.processes import Reaper


def test_a_folder_that_replaces_a_deleted_one_is_removed_at_the_end():
    with closing(Reaper()) as reaper:
        shutil.rmtree(reaper.folder())
        recreated = Path(reaper.folder())
        (recreated / "left behind").touch()

    assert not recreated.exists()
