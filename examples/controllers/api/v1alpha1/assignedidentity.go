package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// AssignedIdentity puts a user-assigned identity on a VM or scale set.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:categories=deed
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name=Ready,type=string,JSONPath=`.status.conditions[0].status`
// +kubebuilder:printcolumn:name=Reason,type=string,JSONPath=`.status.conditions[0].reason`
// +kubebuilder:printcolumn:name=Message,type=string,JSONPath=`.status.conditions[0].message`
type AssignedIdentity struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec AssignedIdentitySpec `json:"spec"`
	// +optional
	Status Status `json:"status,omitzero"`
}

// AssignedIdentitySpec is what the user asks for.
type AssignedIdentitySpec struct {
	// HostID is the ARM ID of the VM or scale set.
	HostID string `json:"hostID"`
	// IdentityID is the ARM ID of the identity.
	IdentityID string `json:"identityID"`
}

// AssignedIdentityList is a list of AssignedIdentity.
//
// +kubebuilder:object:root=true
type AssignedIdentityList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []AssignedIdentity `json:"items"`
}
