"""The experiment spec: its models, YAML loading and JSON Schema."""
