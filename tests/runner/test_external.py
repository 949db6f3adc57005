from jurat_bus import queues
from tests.support.projects import checked, project


async def test_a_queue_that_is_lost_is_made_again_and_offers_no_run_twice(cluster):
    await cluster.launch(project(checked(), {"id": "far", "kind": "external"}, repetitions=2))
    first = await cluster.client.take("far", wait=10)
    queue = queues.of_external_agent("default", "far").name
    assert await cluster.log.stream.client.jetstream().delete_consumer(cluster.log.stream.name, queue)

    assert (await cluster.client.take("far", wait=10)).run_id != first.run_id
