duration: 10s
topics:
  camera: &c {size: 6MB, rate: 30, from: driver, to: [viewer, recorder], deadline: 33ms, reliability: best_effort, depth: 1}
  control: {<<: *c, rate: max, from: [planner, viewer.2], to: motor, deadline: none}
  health:
    size: 64
    period: 2s
    from: motor
    to: planer
nodes:
  recorder: {work: 50ms, host: base, cpus: [0, 2-3]}
  viewer: {copies: 3}
hosts:
  local: {addr: 192.0.2.1}
  base:
  spare: {launch: "true", addr: 192.0.2.2}
events:
  - {at: 2s, restart: viewer}
  - {at: 4s, cut: base, for: 1s}
