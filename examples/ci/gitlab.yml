# Fails a merge request that makes your library slower. Add it to .gitlab-ci.yml, and change --build
# and --plugin to your own. guard.md in wirebench's documentation explains it.
performance:
  image: debian:12
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  artifacts:
    when: always
    expose_as: wirebench
    paths: [summary.md]
  before_script: # WIREBENCH_GIT is a CI/CD variable: where to clone wirebench from
    - apt-get update && apt-get install -y git make
    - git clone --depth 1 "$WIREBENCH_GIT" /tmp/wirebench && make -C /tmp/wirebench install
  script:
    - |
      git fetch --depth 1 origin "$CI_MERGE_REQUEST_DIFF_BASE_SHA"
      wirebench gate --base "$CI_MERGE_REQUEST_DIFF_BASE_SHA" --build make --plugin build/mine.so \
        --bench rtt --size 64 --summary summary.md
