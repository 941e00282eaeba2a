task: Isaac-TransformWheel-Step
seeds: [42]
evaluate: --rise 5 --robots 100 --every_checkpoint
variants:
  default: {}
  skrl: {train: --rl_library skrl}
