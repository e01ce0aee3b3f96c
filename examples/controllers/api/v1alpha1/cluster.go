package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Cluster is a workload cluster. It needs an AzureIdentity and a binding in the
// controller's namespace, where an ownerReference to it cannot reach.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:categories=deed
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name=Ready,type=string,JSONPath=`.status.conditions[0].status`
// +kubebuilder:printcolumn:name=Reason,type=string,JSONPath=`.status.conditions[0].reason`
// +kubebuilder:printcolumn:name=Message,type=string,JSONPath=`.status.conditions[0].message`
type Cluster struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec ClusterSpec `json:"spec"`
	// +optional
	Status Status `json:"status,omitzero"`
}

// ClusterSpec is what the user asks for.
type ClusterSpec struct {
	// IdentityID is the ARM ID of the identity that manages the cluster.
	// +kubebuilder:validation:MaxLength=1024
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="is immutable"
	IdentityID string `json:"identityID"`
}

// ClusterList is a list of Cluster.
//
// +kubebuilder:object:root=true
type ClusterList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []Cluster `json:"items"`
}
