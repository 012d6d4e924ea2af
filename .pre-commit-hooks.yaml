- id: optzoo-migrate
  name: optzoo-migrate
  description: Port old TensorFlow code to today's TensorFlow
  entry: optzoo-migrate
  args: [--write]
  language: python
  types_or: [python, jupyter]
  # The files are one project: evidence in one decides how another is read.
  require_serial: true
