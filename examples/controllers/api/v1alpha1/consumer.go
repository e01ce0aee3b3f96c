package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Consumer is a consumer of an APISIX gateway, with key authentication.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:categories=deed
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name=Ready,type=string,JSONPath=`.status.conditions[0].status`
// +kubebuilder:printcolumn:name=Reason,type=string,JSONPath=`.status.conditions[0].reason`
// +kubebuilder:printcolumn:name=Message,type=string,JSONPath=`.status.conditions[0].message`
type Consumer struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec ConsumerSpec `json:"spec"`
	// +optional
	Status Status `json:"status,omitzero"`
}

// ConsumerSpec is what the user asks for.
type ConsumerSpec struct {
	// Username is the consumer's name in the gateway.
	// +kubebuilder:validation:Pattern=`^[a-zA-Z0-9_-]{1,100}$`
	Username string `json:"username"`
	// SecretName names a Secret in this namespace, whose entry "key" is the
	// consumer's key when the consumer is made.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="is immutable"
	SecretName string `json:"secretName"`
}

// ConsumerList is a list of Consumer.
//
// +kubebuilder:object:root=true
type ConsumerList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []Consumer `json:"items"`
}
