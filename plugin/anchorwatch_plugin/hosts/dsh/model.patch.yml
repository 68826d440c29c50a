# `anchorwatch resume` lays this over a profile, so that a session goes on with the model it had.
- id: agent-default-model
  config:
    provider: !!js process.env.ANCHORWATCH_DSH_PROVIDER
    model: !!js process.env.ANCHORWATCH_DSH_MODEL
