// Package verify says whether the work is done, from each test's own result: the check and its receipt, attempts
// on a copy, and /prove.
package verify
