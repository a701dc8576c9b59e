package engine

// DeclaredBinds are the mounts before their sources are looked for.
func (s *Service) DeclaredBinds() []Bind { return s.binds }
