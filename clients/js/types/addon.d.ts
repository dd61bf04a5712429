export function loadAddon(): Addon;
/**
 * An open store.
 */
export type Handle = object;
/**
 * An operation's one answer has its tag. An event has the tag 0. `text` is JSON, or a lost lease's owner.
 */
export type OnAnswer = (tag: number, status: number, text: string, retryAfter: number) => void;
/**
 * onceguard.h describes the operations.
 */
export type Addon = {
    /**
     * A
     * string says why it cannot.
     */
    open: (url: string, options: string, onAnswer: OnAnswer) => Promise<Handle | string>;
    close: (store: Handle) => Promise<void>;
    /**
     * It blocks.
     */
    closeNow: (store: Handle) => void;
    claim: (store: Handle, tag: number, request: string) => void;
    end: (store: Handle, tag: number, id: string, owner: string, ending: number, result?: string) => void;
    resolve: (store: Handle, tag: number, id: string, finding: string) => void;
    /**
     * Until then, a store that closes gives
     * the grant back.
     */
    beginWork: (store: Handle, owner: string) => void;
    leaseLeft: (store: Handle, owner: string) => number;
    isFlushed: (store: Handle) => boolean;
    keepProcess: (store: Handle, keeps: boolean) => void;
};
