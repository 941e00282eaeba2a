# Another biped, from its URDF and robot file alone. The run is short, so the feedforward stays for more of it.
task: Isaac-CTBC-Tron1
seeds: [42]
train: >-
  --max_iterations 1100
  env.curriculum.schedule.params.anneal=[0.55,0.85]
  env.curriculum.schedule.params.stage_two=[0.8,1]
  env.curriculum.schedule.params.robustness_ramp_range=[1,1]
evaluate: --rise 8,12,15,18
variants:
  long_legs: {train: --robot assets/robots/long_legs.yaml}
