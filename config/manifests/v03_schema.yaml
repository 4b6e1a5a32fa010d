# OLM refuses an upgrade that tightens a field of v0.3: v1 on comparing the schemas, v0 if a stored object breaks the new rule.
# So the bundle does without these rules, and status reports the objects that break them.
- op: remove
  path: /spec/versions/0/schema/openAPIV3Schema/properties/spec/x-kubernetes-validations
- op: remove
  path: /spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/targetRef/properties/kind/enum
- op: remove
  path: /spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/targetRef/properties/name/maxLength
- op: remove
  path: /spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/targetRef/properties/name/pattern
- op: remove
  path: /spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/surgeReplicas/minimum
- op: remove
  path: /spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/readinessDeadlineSeconds/minimum
- op: remove
  path: /spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/minSurgeTimeSeconds/minimum
