"""AsyncClient's methods, for code that does not await."""

from jurat_client.asynchronous import AsyncClient
from jurat_client.blocking import Blocking, iterating, waiting


class Client(Blocking):
    apply = waiting(AsyncClient.apply)
    launch = waiting(AsyncClient.launch)
    execution = waiting(AsyncClient.execution)
    wait = waiting(AsyncClient.wait)
    cancel = waiting(AsyncClient.cancel)
    rejudge = waiting(AsyncClient.rejudge)
    retry = waiting(AsyncClient.retry)
    delete = waiting(AsyncClient.delete)
    executions = iterating(AsyncClient.executions)
    slots = iterating(AsyncClient.slots)
    scores = iterating(AsyncClient.scores)
    runs = iterating(AsyncClient.runs)
    run = waiting(AsyncClient.run)
    record = iterating(AsyncClient.record)
    agents = iterating(AsyncClient.agents)
    agent = waiting(AsyncClient.agent)
    agent_versions = iterating(AsyncClient.agent_versions)
    label = waiting(AsyncClient.label)
    experiments = iterating(AsyncClient.experiments)
    experiment = waiting(AsyncClient.experiment)
    rejections = iterating(AsyncClient.rejections)
    import_runs = waiting(AsyncClient.import_runs)
    create_key = waiting(AsyncClient.create_key)
    keys = iterating(AsyncClient.keys)
    set_key_role = waiting(AsyncClient.set_key_role)
    revoke_key = waiting(AsyncClient.revoke_key)
    catch_up = waiting(AsyncClient.catch_up)
    rebuild = waiting(AsyncClient.rebuild)

    publish_event = waiting(AsyncClient.publish_event)
    publish_run = waiting(AsyncClient.publish_run)
    complete_run = waiting(AsyncClient.complete_run)
    fail_run = waiting(AsyncClient.fail_run)
    publish_deployment = waiting(AsyncClient.publish_deployment)
    request_execution = waiting(AsyncClient.request_execution)

    cursor = waiting(AsyncClient.cursor)
    follow = iterating(AsyncClient.follow)

    take = waiting(AsyncClient.take)
    serve = waiting(AsyncClient.serve)

    outcomes = waiting(AsyncClient.outcomes)
    compare = waiting(AsyncClient.compare)
    verdicts = iterating(AsyncClient.verdicts)

    save_schedule = waiting(AsyncClient.save_schedule)
    schedule = waiting(AsyncClient.schedule)
    pause_schedule = waiting(AsyncClient.pause_schedule)
    resume_schedule = waiting(AsyncClient.resume_schedule)
    run_schedule = waiting(AsyncClient.run_schedule)
    delete_schedule = waiting(AsyncClient.delete_schedule)
    schedules = iterating(AsyncClient.schedules)
    firings = iterating(AsyncClient.firings)

    create_webhook = waiting(AsyncClient.create_webhook)
    webhooks = iterating(AsyncClient.webhooks)
    delete_webhook = waiting(AsyncClient.delete_webhook)
    deliveries = iterating(AsyncClient.deliveries)
