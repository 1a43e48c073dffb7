# Deployments for a process work pool. See docs/scheduling.md.
name: tablesurvey

build:
  - prefect.deployments.steps.set_working_directory:
      id: here
      directory: .

pull:
  # Relative paths below start from the folder in which `prefect deploy` ran.
  - prefect.deployments.steps.set_working_directory:
      directory: "{{ here.directory }}"

definitions:
  pool: &pool
    name: local
    job_variables:
      env:
        DO_NOT_TRACK: "1"
        PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY: "false"
        PREFECT_TELEMETRY_ENABLE_RESOURCE_METRICS: "false"

deployments:
  - name: recurring-survey
    description: Survey one source every night. New content becomes a new version.
    entrypoint: tablesurvey.flows.surveys.survey
    parameters:
      source: data/penguins.csv
      # target, variants, ignore, where and baseline go here, and other settings under `settings`.
      workspace: surveys
    schedules:
      - cron: "0 2 * * *"
        timezone: UTC
    concurrency_limit: 1
    work_pool: *pool

  - name: compare-variants
    description: Survey one source under all seven variants, side by side.
    entrypoint: tablesurvey.flows.surveys.compare_variants
    parameters:
      source: data/penguins.csv
      workspace: surveys
    work_pool: *pool

  - name: many-datasets
    description: Survey every dataset of a survey.toml. One that fails does not stop the others.
    entrypoint: tablesurvey.flows.surveys.survey_datasets
    parameters:
      config: data/survey.toml
      workspace: surveys
    concurrency_limit: 1
    work_pool: *pool
