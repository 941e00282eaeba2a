# The paper's claim that the method suits any tyre. The Tron1's own has a radius of 12.7 cm.
task: Isaac-CTBC-Tron1
seeds: [42]
train: >-
  --max_iterations 1600
  agent.algorithm.final_entropy_coef=0.002 agent.algorithm.final_desired_kl=0.02
  env.curriculum.schedule.params.anneal=[0.4,0.7]
  env.curriculum.schedule.params.stage_two=[0.65,0.9]
  env.curriculum.schedule.params.robustness_ramp_range=[1,1]
evaluate: --rise 8,10,12,15,18,20,22 --robots 250
variants:
  radius_9_cm: {train: --robot assets/robots/small_tyres.yaml}
  radius_18_cm: {train: --robot assets/robots/large_tyres.yaml}
