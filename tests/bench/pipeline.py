"""One agent call and one judged question a case, against an instant model, whole command."""

from tests.bench.measure import fresh_jurat, timed, yaml_file
from tests.bench.provider import provider
from tests.support.projects import BOT, cases, project


def measure(count, prefix="openai"):
    """A model named hosted_vllm/ goes through LiteLLM."""
    file = project(cases(count), BOT | {"model": f"{prefix}/agent"}, concurrency=64, judge={"model": f"{prefix}/judge"})
    with provider() as env, fresh_jurat(**env, HOSTED_VLLM_API_BASE=env["OPENAI_BASE_URL"]) as jurat:
        seconds, megabytes, result = timed(jurat, "run", yaml_file(jurat, file), weigh=True)
    assert result["data"][0]["counts"]["passed"] == count
    print(
        f"{count:,} cases by {prefix}/: {seconds:.1f} s, {count / seconds:.0f} a second, {megabytes:.0f} MB", flush=True
    )


def main():
    measure(5000)
    measure(50_000)
    measure(5000, "hosted_vllm")
