# The paper's question, with equal inputs, normalisation, settings and numbers of weights.
task: Isaac-TransformWheel-Step
seeds: [1, 2, 3, 4, 5]
train: --max_iterations 240 agent.save_interval=20
evaluate: --rise 5 --robots 50 --every_checkpoint
variants:
  gnn: {train: --policy gnn}
  mlp: {train: --policy mlp}
  equivariant_gnn: {train: presets=equivariant, seeds: [1, 2, 3]}
  # With no edges, a module would not hear of the command or the tilt either, so it is given them directly.
  no_messages: {train: "agent.graph.edges=[] agent.graph.broadcast=true", seeds: [1, 2, 3]}
  no_edge_features: {train: "agent.graph.mismatches=[]", seeds: [1, 2, 3]}
