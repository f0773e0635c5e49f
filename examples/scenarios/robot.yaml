# A small robot: a camera and a lidar beside a 1 kHz control loop. The recorder is too slow for the
# camera, so it misses frames. The question is whether the other nodes suffer with it.
duration: 6s

topics:
  camera:   {size: 900KiB, rate: 30, from: camera_driver, to: [detector, viewer, recorder], reliability: best_effort, depth: 1}
  scan:     {size: 8KiB, rate: 40, from: lidar_driver, to: [planner, viewer], reliability: best_effort, depth: 1}
  objects:  {size: 2KiB, rate: 30, from: detector, to: [planner, viewer]}
  odometry: {size: 720, rate: 200, from: motor, to: planner}
  control:  {size: 200, rate: 1k, from: planner, to: motor, deadline: 1ms}

nodes:
  detector: {work: 5ms}
  recorder: {work: 50ms}

events:
  - {at: 500ms, restart: viewer}
