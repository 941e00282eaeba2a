# The paper's comparison with its authors' observations, rewards and networks. Only their MLP has a normalizer.
task: Isaac-TransformWheel-Step
seeds: [1, 2, 3, 4, 5]
train: presets=paper --max_iterations 240 agent.save_interval=30
evaluate: --rise 5 --robots 50 --every_checkpoint
variants:
  gnn: {train: --policy gnn}
  normalized_mlp: {train: --policy mlp agent.actor.obs_normalization=true agent.critic.obs_normalization=true}
  normalized_gnn: {train: --policy gnn agent.actor.obs_normalization=true agent.critic.obs_normalization=true}
  mlp: {train: --policy mlp}
