# Laid over a profile to verify a claim from outside its session. The run stays out of the user's list of sessions.
- insert:
    - id: anchorwatch-verifier
      name: ./bridge/verifier.mjs
- id: session-persistence-jsonl
  config:
    root: !!js process.env.ANCHORWATCH_DSH_LOGS
