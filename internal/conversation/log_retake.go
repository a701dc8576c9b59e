package conversation

// Retake takes a log again after Close. It fails if the log is in use, or is no longer as it was left.
func (l *Log) Retake() bool {
	if l.file == nil {
		return true
	}
	file, err := openLocked(l.path, 0)
	if err != nil {
		return false
	}
	if info, err := file.Stat(); err != nil || info.Size() != l.size {
		file.Close()
		return false
	}
	l.file = file
	return true
}
