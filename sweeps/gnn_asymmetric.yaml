# The same question on steps that treat the robot's two sides differently.
task: Isaac-TransformWheel-Step
seeds: [1, 2, 3, 4, 5]
train: presets=asymmetric --max_iterations 300 agent.save_interval=30
evaluate: --course asymmetric --robots 20 --every_checkpoint
variants:
  gnn: {train: --policy gnn}
  mlp: {train: --policy mlp}
  equivariant_gnn: {train: presets=equivariant, seeds: [1, 2, 3]}
  no_messages: {train: "agent.graph.edges=[] agent.graph.broadcast=true", seeds: [1, 2, 3]}
  no_edge_features: {train: "agent.graph.mismatches=[]", seeds: [1, 2, 3]}
