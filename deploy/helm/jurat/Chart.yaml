apiVersion: v2
name: jurat
description: Tells a team whether a change made their AI agent better or worse.
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.30.0-0"
