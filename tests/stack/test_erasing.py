"""Deleted text is gone from the log's files, and a damaged home is mended by a restore."""

import json
import os

from tests.support.projects import checked, project, script

SHORT, LONG, IMPORTED, PUBLISHED, KEPT = (f"{word}-4f9a" for word in ("short", "long", "imported", "published", "kept"))


def test_deleted_text_is_in_no_file_of_the_log_and_a_restore_mends_a_damaged_home(jurat):
    def on_disk():
        content = b"".join(file.read_bytes() for file in (jurat.home / "nats").rglob("*") if file.is_file())
        return {text for text in (SHORT, LONG, IMPORTED, PUBLISHED, KEPT) if text.encode() in content}

    def saying(text, times=1):
        """An agent whose definition does not hold its answer."""
        return script(f"print({text[::-1]!r}[::-1] * {times})", text.partition("-")[0])

    place = {"experiment": "exp", "scenario": "s", "agent": "kept"}
    published = {"specversion": "1.0", "id": "1", "source": "t", "type": "jurat.RunCompleted.v1"}
    published["data"] = place | {"transcript": [{"role": "assistant", "content": PUBLISHED}]}
    with jurat.up():
        jurat.json("run", jurat.write(project(checked({"matches": ".+"}), saying(SHORT), saying(LONG, 60_000))))
        jurat.json("run", jurat.write(project(checked({"matches": ".+"}), saying(KEPT, 60_000))))
        transcript = jurat.write([{"role": "assistant", "content": IMPORTED}], "run.json")
        jurat.json("runs", "import", transcript, *(f"--{name}={value}" for name, value in place.items()))
        assert jurat("events", "publish", jurat.write(published, "event.json")).returncode == 0
        *doomed, kept, first = (each["id"] for each in jurat.json("executions", "list")["data"])
        doomed += [each["id"] for each in jurat.json("executions", "list", "--published")["data"]]
        assert len(on_disk()) == 5

        deleting = [jurat.start("executions", "delete", each) for each in (*doomed, first)]
        assert [jurat.finish(each).returncode for each in deleting] == [0, 0, 0]
        assert on_disk() == {KEPT}
        jurat.json("backup", "all.backup")

    # As after a crash, there is no seal: only the read models know how long the log was.
    (jurat.home / "seal.json").unlink()
    os.truncate(next(jurat.home.glob("nats/**/JURAT_EVENTS/msgs/1.blk")), 0)
    assert jurat("backup", "short.backup").returncode == 3
    findings = json.loads(jurat("doctor").stdout)["data"]
    assert [each["check"] for each in findings if each["status"] == "problem"] == ["log"]

    assert "kept in" in jurat("restore", "all.backup").stderr
    assert [each["id"] for each in jurat.json("executions", "list")["data"]] == [kept]
