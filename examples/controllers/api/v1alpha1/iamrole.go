package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// IAMRole is an AWS IAM role.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:categories=deed
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name=Ready,type=string,JSONPath=`.status.conditions[0].status`
// +kubebuilder:printcolumn:name=Reason,type=string,JSONPath=`.status.conditions[0].reason`
// +kubebuilder:printcolumn:name=Message,type=string,JSONPath=`.status.conditions[0].message`
type IAMRole struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec IAMRoleSpec `json:"spec"`
	// +optional
	Status Status `json:"status,omitzero"`
}

// IAMRoleSpec is what the user asks for.
type IAMRoleSpec struct {
	// RoleName is the role's name in AWS. A change makes the new role, and then
	// deletes the old one.
	// +kubebuilder:validation:Pattern=`^[\w+=,.@-]{1,64}$`
	RoleName string `json:"roleName"`
	// TrustPolicy is the role's trust policy, as JSON.
	// +kubebuilder:validation:MaxLength=8192
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="is immutable"
	TrustPolicy string `json:"trustPolicy"`
	// IfExists says what to do with a role that is there already. Only one with
	// the same trust policy and the tag adoptable-by=NAMESPACE is adopted.
	// +kubebuilder:default=Refuse
	// +optional
	IfExists IfExists `json:"ifExists,omitempty"`
}

// IfExists is what to do with a role that is there already.
// +kubebuilder:validation:Enum=Refuse;AdoptAndKeep;AdoptAndDelete
type IfExists string

// The values of IfExists.
const (
	Refuse         IfExists = "Refuse"
	AdoptAndKeep   IfExists = "AdoptAndKeep"   // Use it, and leave it.
	AdoptAndDelete IfExists = "AdoptAndDelete" // Delete it with the object.
)

// IAMRoleList is a list of IAMRole.
//
// +kubebuilder:object:root=true
type IAMRoleList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []IAMRole `json:"items"`
}
