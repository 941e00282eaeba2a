# The paper's Table IV, at 21 million steps each. The anneal starts at the second checkpoint, and no evaluation has the
# feedforward, so that one shows what cutting it off with no anneal does.
task: Isaac-CTBC-Tron1
seeds: [1, 2]
train: >-
  --max_iterations 1280 agent.save_interval=320
  agent.algorithm.final_entropy_coef=0.002 agent.algorithm.final_desired_kl=0.02
  env.curriculum.schedule.params.anneal=[0.5,0.9]
  env.curriculum.schedule.params.stage_two=[0.8,1]
  env.curriculum.schedule.params.robustness_ramp_range=[1,1]
evaluate: --rise 8,10,12,15,18,20,22 --every_checkpoint
variants:
  ctbc: {}
  without_feedforward: {train: presets=without_feedforward}
  without_trigger: {train: presets=without_trigger}
  without_both: {train: presets=without_both}
  # The feedforward stays on to the end.
  no_anneal: {train: "env.curriculum.schedule.params.anneal=[2,2]"}
  # Its roll-outs are half as long again, and it keeps its own schedule and its steady entropy bonus and KL target.
  our_run_of_paper_preset:
    seeds: [1]
    train: >-
      presets=paper --max_iterations 854 agent.save_interval=171
      agent.algorithm.final_entropy_coef=0.01 agent.algorithm.final_desired_kl=0.01
      env.curriculum.schedule.params.anneal=[0.6,0.9]
      env.curriculum.schedule.params.stage_two=[0.4,0.4]
