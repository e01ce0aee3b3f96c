// Package controllers holds the manifests of the example controllers.
package controllers

import "embed"

//go:generate go run sigs.k8s.io/controller-tools/cmd/controller-gen@v0.20.1 object crd rbac:roleName=deed-manager paths=./api/... paths=./internal/controller paths=./internal/operator output:crd:dir=config/crd output:rbac:dir=config/manager

// Config is the folder config, so that the tests and the demo install the very
// manifests that users do.
//
//go:embed config
var Config embed.FS
