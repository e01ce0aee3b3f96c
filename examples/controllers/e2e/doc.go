// Package e2e has only tests. They run the manager as a process, with the rights
// of its generated RBAC, against a real API server and stand-ins for the clouds.
package e2e
