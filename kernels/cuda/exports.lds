{
  global: TenonCreateBackend;
  local: *;
};
