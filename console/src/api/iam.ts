// The IAM policy of any resource, named by its path.
import { post } from "./http";

interface Policy {
  bindings?: { role: string; members: string[] }[];
}

const getPolicy = (resource: string) => post<Policy>(`${resource}:getIamPolicy`);

export async function listGrants(resource: string) {
  const { bindings = [] } = await getPolicy(resource);
  return bindings.flatMap(({ role, members }) => members.map((member) => ({ role, member })));
}

/** A bare address is a user's. */
export const memberOf = (given: string) => (/^[^:]+@/.test(given) ? `user:${given}` : given);

/** The policy goes back with its etag, so a change made meanwhile is not overwritten. */
export async function setRole(resource: string, given: string, role: string, held: boolean) {
  const member = memberOf(given);
  const policy = await getPolicy(resource);
  const { bindings = [] } = policy;
  const others =
    bindings
      .find((binding) => binding.role === role)
      ?.members.filter((other) => other !== member) ?? [];
  const members = held ? [...others, member] : others;
  const changed = [
    ...bindings.filter((binding) => binding.role !== role),
    ...(members.length > 0 ? [{ role, members }] : []),
  ];
  await post(`${resource}:setIamPolicy`, { policy: { ...policy, bindings: changed } });
}
