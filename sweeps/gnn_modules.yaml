# One policy, trained on four robots of 4 and 6 modules, on an unseen robot of 8. Each run is four processes.
task: Isaac-TransformWheel-Step
seeds: [1, 2, 3]
train: presets=modular --ranks 4 --num_envs 64 --max_iterations 300
evaluate: --robot assets/robots/eight_modules.yaml --course step,dead_motor --rise 5,6,7 --robots 100
variants:
  gnn: {train: --policy gnn}
  padded_mlp: {train: --policy mlp}
  no_messages: {train: "--policy gnn agent.graph.edges=[]"}
