repo:
  namespace: qmpi
  api: v2.0
