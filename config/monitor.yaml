# The monitor's parameters, at their defaults. docs/reference.md describes them.
# `model`, `shadow`, `state_dir` and `use_sim_time` are also arguments of monitor.launch.py.
/**/ood_monitor:
  ros__parameters:
    rule: ""  # the model's
    timeouts: [""]  # such as ["/odom=0.5"]
    max_lag: 0.5
    heartbeat_rate: 20.0
    autostart: true
    state_dir: ""
    incident_before: 5.0
    incident_after: 2.0
    incident_quota_mb: 200.0
