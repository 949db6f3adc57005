"""An environment is where an attempt's programs run: on the runner's machine, in bubblewrap, a container or a pod."""
