# Does the Tron1 learn under skrl, and as a graph network? The runs are short, so the feedforward stays for more of
# them, and exploration falls only as far as it does in as many steps of a whole run.
task: Isaac-CTBC-Tron1
seeds: [42]
train: >-
  --max_iterations 1280
  agent.algorithm.final_entropy_coef=0.002 agent.algorithm.final_desired_kl=0.02
  env.curriculum.schedule.params.anneal=[0.55,0.88]
  env.curriculum.schedule.params.stage_two=[0.8,1]
  env.curriculum.schedule.params.robustness_ramp_range=[1,1]
evaluate: --rise 8,12,15,18 --robots 200
variants:
  skrl: {train: --rl_library skrl}
  # It learns later than the MLP. Mixed precision saves a quarter of its time on a CPU that has bfloat16 instructions.
  gnn: {train: --policy gnn --max_iterations 1800 agent.algorithm.use_mixed_precision=true}
