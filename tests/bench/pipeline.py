"""One agent call and one judged question a case, against an instant model, whole command."""

import yaml

from tests.bench.measure import fresh_jurat, instant_model, timed
from tests.support.projects import cases, project


def main(count=5000):
    with instant_model() as env, fresh_jurat(**env) as jurat:
        file = jurat.write(yaml.dump(project(cases(count), concurrency=64), Dumper=yaml.CDumper), "jurat.yaml")
        seconds, megabytes, result = timed(jurat, "run", file)
    assert result["data"][0]["counts"]["passed"] == count
    print(f"{count:,} cases in {seconds:.1f} s: {count / seconds:.0f} a second, {megabytes:.0f} MB at the peak")
