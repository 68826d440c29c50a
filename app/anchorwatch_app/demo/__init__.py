"""`anchorwatch demo`: a scripted agent, real faults and the real supervisor, in a folder that is thrown away."""
