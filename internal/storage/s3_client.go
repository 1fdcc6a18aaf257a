package storage

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/logging"
	"github.com/aws/smithy-go/middleware"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/unspool/unspool/core/fault"
)

// s3Service is the service for s3:// addresses.
type s3Service struct {
	// client reads the AWS settings when it is first called.
	client    func() (*s3.Client, error)
	transport atomic.Pointer[http.Transport]
	// regions has the buckets that have turned out to lie outside the default region.
	regions sync.Map
}

func newS3() *s3Service {
	s := new(s3Service)
	s.client = sync.OnceValues(s.newClient)
	return s
}

func (s *s3Service) newClient() (*s3.Client, error) {
	settings, err := config.LoadDefaultConfig(context.Background(), config.WithHTTPClient(awshttp.NewBuildableClient()), config.WithLogger(logging.Nop{}))
	if err != nil {
		return nil, fault.New(fault.StorageError, "the AWS settings cannot be used: %v", err)
	}
	return s3.NewFromConfig(settings, func(o *s3.Options) {
		if built, ok := o.HTTPClient.(*awshttp.BuildableClient); ok {
			transport := built.GetTransport()
			tune(transport)
			s.transport.Store(transport)
			o.HTTPClient = &http.Client{Transport: transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
		}
		o.Region = cmp.Or(o.Region, "us-east-1")
		if o.BaseEndpoint != nil {
			o.UsePathStyle, o.APIOptions = true, append(o.APIOptions, leaveEncodingUnsigned)
		}
		// A download retries by itself, since it can also resume a body.
		o.Retryer, o.RetryMaxAttempts = aws.NopRetryer{}, 0
		o.ResponseChecksumValidation = aws.ResponseChecksumValidationWhenRequired
		if isOn("AWS_NO_SIGN_REQUEST") {
			o.Credentials = nil
		} else if o.Credentials != nil {
			o.Credentials = redactingProvider{o.Credentials}
		}
	}), nil
}

func isOn(variable string, words ...string) bool {
	return slices.Contains(append(words, "1", "true", "yes"), strings.ToLower(os.Getenv(variable)))
}

// requestPayer is empty unless the user has agreed to be charged for requests.
func requestPayer() types.RequestPayer {
	if isOn("AWS_REQUEST_PAYER", string(types.RequestPayerRequester)) {
		return types.RequestPayerRequester
	}
	return ""
}

// leaveEncodingUnsigned sets Accept-Encoding only after the signing. Google's front end, like
// some proxies, rewrites the header before the signature is checked.
func leaveEncodingUnsigned(stack *middleware.Stack) error {
	setter, err := stack.Finalize.Remove("DisableAcceptEncodingGzip")
	if err != nil {
		return nil //nolint:nilerr // Nothing sets the header.
	}
	return stack.Finalize.Add(setter, middleware.After)
}

// A redactingProvider drops the text of a failure, which may quote what a credential
// process has printed.
type redactingProvider struct{ aws.CredentialsProvider }

func (p redactingProvider) Retrieve(ctx context.Context) (aws.Credentials, error) {
	credentials, err := p.CredentialsProvider.Retrieve(ctx)
	if err != nil {
		return credentials, fault.New(fault.StorageError,
			"there are no usable AWS credentials; set AWS_PROFILE or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, log in again, or set AWS_NO_SIGN_REQUEST=true for a public bucket")
	}
	return credentials, nil
}

// call makes a request, and makes it again if the answer names another region.
func (s *s3Service) call(ctx context.Context, bucket string, send func(*s3.Client, func(*s3.Options)) error) error {
	client, err := s.client()
	if err != nil {
		return err
	}
	for redirected := false; ; redirected = true {
		var region string
		err := send(client, func(o *s3.Options) {
			if known, ok := s.regions.Load(bucket); ok {
				o.Region = known.(string)
			}
			region = o.Region
		})
		if err == nil || ctx.Err() != nil {
			return err
		}
		refusal, ok := errors.AsType[*smithyhttp.ResponseError](err)
		if !ok || refusal.Response == nil || refusal.Response.Response == nil || refusal.Response.StatusCode < http.StatusMultipleChoices {
			return unansweredFault(err, ok)
		}
		if other := refusal.Response.Header.Get("X-Amz-Bucket-Region"); !redirected && other != region && plainWord().MatchString(other) {
			s.regions.Store(bucket, other)
			continue
		}
		return refusalFault(refusal, bucket)
	}
}

var plainWord = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[\w-]{1,64}$`) })

// unansweredFault classifies a request that got no response. If nothing was sent, the settings are at fault.
func unansweredFault(err error, sent bool) error {
	if ours, ok := errors.AsType[*fault.Error](err); ok {
		return ours
	}
	if _, failed := errors.AsType[*smithyhttp.RequestSendError](err); sent || failed {
		return networkFault(err)
	}
	return fault.New(fault.StorageError, "no request can be made; check the AWS region and endpoint: %s", secrets().ReplaceAllString(err.Error(), ""))
}

func refusalFault(refusal *smithyhttp.ResponseError, bucket string) error {
	var code string
	if api, ok := errors.AsType[smithy.APIError](refusal); ok && plainWord().MatchString(api.ErrorCode()) {
		code = api.ErrorCode()
	}
	switch code {
	case "NoSuchBucket":
		return fault.New(fault.SourceNotFound, "there is no bucket %s; check its name and AWS_ENDPOINT_URL", bucket)
	case "RequestTimeout":
		return transient{cause: "the server answers " + code}
	case "PermanentRedirect", "AuthorizationHeaderMalformed":
		return fault.New(fault.StorageError, "the bucket is in another region (%s); set AWS_REGION", code)
	case "ExpiredToken", "InvalidToken":
		return fault.New(fault.StorageError, "the AWS credentials are no longer valid (%s); log in again", code)
	case "RequestTimeTooSkewed":
		return fault.New(fault.StorageError, "the server refuses this machine's time (%s); set the clock", code)
	case "InvalidObjectState":
		return fault.New(fault.StorageError, "the file is archived (%s); restore it first", code)
	}
	remedy := "check that the AWS credentials are right and allow s3:GetObject and s3:ListBucket, and end a folder's address with /"
	if requestPayer() == "" {
		remedy += ". A requester-pays bucket needs AWS_REQUEST_PAYER=requester, which bills your account"
	}
	return statusFault(refusal.Response.Response, code, remedy)
}

func (s *s3Service) close() {
	if transport := s.transport.Load(); transport != nil {
		transport.CloseIdleConnections()
	}
}
