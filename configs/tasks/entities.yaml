# Entities with a CRF in the teacher, and MELM beside the usual generators.
task: entities
teacher:
  crf: true
generation:
  generators: [mlm-entity, mention-replace, mlm, melm]
